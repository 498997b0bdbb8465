<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME ACODE="11011">사업보고서</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000002">누리바이오 주식회사</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>II. 사업의 내용</TITLE>
<SECTION-2><TITLE>1. 사업의 개요</TITLE>
<P>당사는 항체 신약을 개발하고 의약품을 위탁 생산합니다.</P>
<P>면역 항암제 후보 물질의 임상 2상을 진행하고 있습니다.</P>
<P>기술 이전 계약에 따른 수익은 단계별로 인식합니다.</P>
</SECTION-2>
<SECTION-2><TITLE>2. 매출</TITLE>
<TABLE><TR><TH>구분</TH><TH><당기></TH></TR><TR><TD>매출액</TD><TD>3,702</TD></TR></TABLE>
</SECTION-2>
</SECTION-1>
</BODY>
</DOCUMENT>
