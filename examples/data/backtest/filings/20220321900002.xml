<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME>사업보고서</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000002">누리바이오</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>1. 사업의 개요</TITLE>
<P>당사는 면역 항암제 신약을 개발하며 임상 시험을 진행합니다.</P>
</SECTION-1>
<SECTION-1><TITLE>2. 생산 설비</TITLE>
<P>항체 의약품을 위탁 생산하는 배양 설비를 갖추고 있습니다.</P>
</SECTION-1>
</BODY>
</DOCUMENT>
