<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME ACODE="11011">사업보고서</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000004">라온식품 주식회사</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>II. 사업의 내용</TITLE>
<SECTION-2><TITLE>1. 사업의 개요</TITLE>
<P>당사는 라면과 냉동 만두를 만들어 국내외에 판매합니다.</P>
<P>밀가루와 식용유 가격이 올라 원가 부담이 커졌습니다.</P>
</SECTION-2>
<SECTION-2><TITLE>2. 매출</TITLE>
<TABLE><TR><TH>구분</TH><TH><당기></TH></TR><TR><TD>매출액</TD><TD>6,170</TD></TR></TABLE>
</SECTION-2>
</SECTION-1>
</BODY>
</DOCUMENT>
