<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME ACODE="11011">사업보고서</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000001">가람반도체 주식회사</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>II. 사업의 내용</TITLE>
<SECTION-2><TITLE>1. 사업의 개요</TITLE>
<P>당사는 자동차와 산업 장비에 쓰이는 전력 반도체를 설계하고 생산합니다.</P>
<P>주요 제품은 전기차 인버터용 모듈이며 매출의 62%를 차지합니다.</P>
<P>원재료인 웨이퍼는 국내외 세 곳에서 조달하고 있습니다.</P>
<P>당기 R&D 비용은 매출액의 8.5%입니다.</P>
</SECTION-2>
<SECTION-2><TITLE>2. 매출</TITLE>
<TABLE><TR><TH>구분</TH><TH><당기></TH></TR><TR><TD>매출액</TD><TD>2,468</TD></TR></TABLE>
</SECTION-2>
</SECTION-1>
</BODY>
</DOCUMENT>
